"""Real pipelines with string inputs give scikit-learn's own answers. Run by .ci/suites/scikit-learn.sh."""

import numpy as np
import pytest
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType, StringTensorType
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from harness import ortkit
from value_files import saved, values


def assert_same_answers(outputs, pipeline, rows):
    assert outputs["output_label"] == pipeline.predict(rows).tolist()
    for scores, expected in zip(outputs["output_probability"], pipeline.predict_proba(rows), strict=True):
        assert scores == pytest.approx(
            dict(zip(map(str, pipeline.classes_), expected, strict=True)), abs=1e-5
        )


def test_text_classifier(tmp_path):
    texts = [
        "Great film, loved it",
        "a great cast",
        "loved the music",
        "dull and slow",
        "a dull film",
        "too slow",
    ]
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(texts, ["good"] * 3 + ["bad"] * 3)
    options = {
        TfidfVectorizer: {"locale": "C.UTF-8"}
    }  # ONNX Runtime's default, en_US, is often not installed
    converted = convert_sklearn(pipeline, "text", [("text", StringTensorType([None]))], options=options)
    model = saved(tmp_path / "m.onnx", converted)
    reviews = ["GREAT music", "slow, dull café"]
    file = saved(tmp_path / "reviews.txt", "\n".join(reviews))

    assert_same_answers(values(model, "--input", file), pipeline, reviews)
    top = ortkit("run", model, "--input", file, "--top", "1", "--json").json["outputs"][1]["top"]
    assert [row[0]["label"] for row in top] == ["good", "bad"]
    assert ortkit("verify", model, "--input", file, "--reference", model).status == 0


def test_table_of_strings_and_numbers(tmp_path):
    rows = np.array([["Köln", 31.5], ["Oslo", 45], ["Köln", 22], ["Lima", 60], ["Oslo", 38]], object)
    columns = ColumnTransformer([("city", OneHotEncoder(), [0]), ("age", StandardScaler(), [1])])
    pipeline = make_pipeline(columns, LogisticRegression()).fit(rows, [7, 8, 7, 9, 8])
    inputs = [("city", StringTensorType([None, 1])), ("age", FloatTensorType([None, 1]))]
    model = saved(tmp_path / "m.onnx", convert_sklearn(pipeline, "table", inputs))
    lines = [f"{age};{city}".replace(".", ",") for city, age in rows]
    file = saved(tmp_path / "people.csv", "\r\n".join(["\ufeffage;city", *lines]))

    assert_same_answers(values(model, "--input", file), pipeline, rows)
