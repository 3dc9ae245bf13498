"""The default model's kernels: n-grams, sparse products and the SVM."""
