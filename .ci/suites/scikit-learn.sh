# Trains scikit-learn pipelines on strings, converts them with skl2onnx, and runs them with the command.
python3 scripts/install_deps.py scikit-learn
make test ARGS=tests/scikit_learn/pipelines.py
