"""The `boostviz` command. Each command imports the engine when it runs, so help is instant."""
