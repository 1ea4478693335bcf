kind: vr_pca
