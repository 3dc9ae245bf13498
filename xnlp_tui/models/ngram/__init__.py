"""The default model: TF-IDF of n-grams under a linear SVM."""
