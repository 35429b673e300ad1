import pytest

from leeway.companion.own_data import dataset, specs
from leeway.companion.own_data.options import Options
from leeway.companion.own_data.report import Report


@pytest.fixture
def save(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return save


@pytest.fixture
def load(save):
    def load(content, target=None, **options):
        return dataset.load(save(content), Options(target, **options))

    return load


@pytest.fixture
def declare(load):
    def declare(content, feature_noise=None, label_noise=None, test_noise=None, **options):
        noise = {
            "feature_noise": feature_noise,
            "label_noise": label_noise,
            "test_noise": test_noise,
        }
        data = load(content, **noise, **options)
        return data, specs.declare(data)

    return declare


@pytest.fixture
def fit(declare):
    def fit(content, *noise, **options):
        return Report(*declare(content, *noise, **options), "paper", 0.95)

    return fit
