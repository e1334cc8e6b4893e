"""Feature programs, and the stochastic grammar that draws them (Eads, Rosten and Helmbold)."""
