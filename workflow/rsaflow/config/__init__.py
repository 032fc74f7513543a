"""The sections of a config that the study and the steps work with."""
