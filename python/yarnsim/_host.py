"""Runs a pickled policy as a program, so that each of many runs has a process and a copy."""

import pickle
import sys

if __name__ == "__main__":
    with open(sys.argv[1], "rb") as file:
        sys.path[:] = pickle.load(file)
        policy = pickle.load(file)
    policy.serve()
