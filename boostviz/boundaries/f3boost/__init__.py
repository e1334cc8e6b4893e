"""F³-boost (Kokkinos, "Boundary Detection using F-Measure-, Filter- and Feature-Boost")."""
