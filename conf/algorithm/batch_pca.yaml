kind: batch_pca
