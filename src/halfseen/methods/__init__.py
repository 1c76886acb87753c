"""One module or package a method, and two tables of them: `detectors` and `classifiers`."""
