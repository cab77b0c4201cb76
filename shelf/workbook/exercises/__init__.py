"""The exercises: their list, the learner's copies, the checks, and the swap behind `run --mine`."""
