"""The adapter for estimators in scikit-learn's style, which include those of LightGBM, XGBoost and CatBoost."""
