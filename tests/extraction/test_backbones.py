import json
import shutil
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import cv2
import huggingface_hub
import numpy as np
import pytest
import torch
import transformers as tf
from safetensors.torch import load_file, save_file

from halfseen import hardware
from halfseen.core.errors import HalfseenWarning, InputError
from halfseen.extraction import backbones, blazepose, dinov2, model_files, runtime, weights
from halfseen.extraction.backbones import DEFAULT, Recipe, backbone, describe
from halfseen.extraction.dinov2 import on_processor
from halfseen.hardware import device_named, trial_picture

TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TINY_VIT = {**TINY, "image_size": 32, "patch_size": 16}
MEAN, STD = [0.2, 0.4, 0.6], [0.5, 0.3, 0.1]
NO_KERNEL = RuntimeError("CUDA error: no kernel image is available for execution on the device\nCompile with ...")


def saved(folder, config, **options):
    """A model with random weights, which takes 32 px."""
    model = tf.AutoModel.from_config(config).eval()
    model.save_pretrained(folder, **options)
    processor = {"image_processor_type": "ViTImageProcessor", "size": 32, "image_mean": MEAN, "image_std": STD}
    (folder / "preprocessor_config.json").write_text(json.dumps(processor))
    return model


def pixels(picture, mean=MEAN, std=STD):
    return torch.tensor((picture / 255 - mean) / std).float().permute(2, 0, 1)[None]


def cosine(tokens, expected):
    return torch.cosine_similarity(torch.as_tensor(tokens), expected).mean()


@pytest.fixture
def vit(tmp_path):
    saved(tmp_path / "vit", tf.ViTConfig(**TINY_VIT))
    return tmp_path / "vit"


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


def test_dinov2_agrees_with_transformers_on_either_device():
    from matplotlib.cbook import get_sample_data

    photograph = cv2.imread(str(get_sample_data("grace_hopper.jpg", asfileobj=False)))
    picture = cv2.resize(photograph[..., ::-1], (224, 224), interpolation=cv2.INTER_AREA)
    expected = tf.AutoModel.from_pretrained(DEFAULT)(pixels(picture, dinov2.MEAN / 255, dinov2.STD / 255))[0][0]
    builds = [
        (on_processor.compiled(with_patches=True, int8=False)(picture)[0], 257, 0.995),
        (backbone(DEFAULT, "cpu", False)(picture), 1, 0.95),
        (dinov2.in_torch("cpu", True)(picture), 257, 0.9999),
        *([(backbone(DEFAULT, "cuda", True)(picture), 257, 0.999)] if torch.cuda.is_available() else []),
    ]
    for tokens, count, least_cosine in builds:
        assert tokens.shape == (count, 384)
        assert cosine(tokens, expected[:count]) > least_cosine


def test_the_default_is_the_compiled_network_and_its_results_last():
    picture = trial_picture(224)
    tokens = backbone(DEFAULT, "cpu", False)(picture)
    backbone(DEFAULT, "cpu", False)(255 - picture)
    assert np.array_equal(tokens, on_processor.compiled(with_patches=False)(picture)[0])


def test_describing_the_default_loads_no_runtime():
    script = (
        "import sys; from halfseen.extraction.backbones import *; "
        "print(*describe(DEFAULT), *{'torch', 'transformers', 'openvino'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["facebook/dinov2-small", "dinov2-small", "224", "384"]


def test_resnet_gives_its_pooled_features_and_last_map():
    name, picture = "microsoft/resnet-50", trial_picture(224)
    expected = tf.AutoModel.from_pretrained(name)(pixels(picture, [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]))
    tokens = backbone(name, "cpu", True)(picture)
    assert describe(name)[2:] == (224, 2048)
    assert np.allclose(tokens[0], expected.pooler_output.flatten(), atol=1e-3)
    assert np.allclose(tokens[1:].reshape(7, 7, -1), expected.last_hidden_state[0].permute(1, 2, 0), atol=1e-3)


def test_vit_gives_its_class_token_and_then_needs_no_network(monkeypatch):
    name, picture = "google/vit-base-patch16-224", trial_picture(224)
    expected = tf.AutoModel.from_pretrained(name)(pixels(picture, 0.5, 0.5)).last_hidden_state[0]
    spec = describe(name)
    assert (spec.name, spec.size_px, spec.width) == (name, 224, 768)
    assert np.allclose(backbone(name, "cpu", True)(picture), expected, atol=1e-3)

    model_files._fetched.cache_clear()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *_, **__: pytest.fail("it asked the hub"))
    assert describe(name) == spec
    assert model_files.locate(spec.identity)[1] == spec.identity  # which names that revision


def with_class_token(output):
    return torch.cat([output.last_hidden_state[0, :1], output.last_hidden_state[0, -4:]])


def with_pooling(output):
    return torch.cat([output.pooler_output, output.last_hidden_state[0]])


@pytest.mark.parametrize(
    ("config", "expected"),
    [
        (tf.ViTConfig(**TINY_VIT), with_class_token),
        (tf.Dinov2WithRegistersConfig(**TINY_VIT, num_register_tokens=4), with_class_token),  # 9 tokens, but 2 x 2
        (tf.CLIPConfig(vision_config=TINY_VIT, text_config=TINY), with_class_token),
        (tf.SiglipConfig(vision_config=TINY_VIT, text_config=TINY), with_pooling),
        (tf.SwinConfig(image_size=32, embed_dim=8, depths=[1, 1], num_heads=[1, 1], window_size=2), with_pooling),
    ],
    ids=lambda value: getattr(value, "model_type", ""),
)
def test_a_saved_model_needs_no_code(tmp_path, config, expected):
    model, picture = saved(tmp_path, config, max_shard_size="20KB"), trial_picture(32)
    tokens = expected(getattr(model, "vision_model", model)(pixels(picture)))
    assert describe(str(tmp_path))[2:] == (32, 16)
    assert backbone(str(tmp_path), "cpu", True)(picture) == pytest.approx(tokens.numpy(), abs=1e-4)
    assert backbone(str(tmp_path), "cpu", False)(picture) == pytest.approx(tokens[:1].numpy(), abs=1e-4)


def test_a_folder_is_known_by_its_contents(vit, monkeypatch):
    monkeypatch.chdir(vit.parent)
    first = describe("vit")
    assert first.name == str(vit)
    assert describe(str(shutil.copytree(vit, vit.with_name("copy")))).identity == first.identity

    before = backbone("vit", "cpu", False)(trial_picture(32))
    saved(vit, tf.ViTConfig(**TINY_VIT))
    retrained = describe("vit").identity
    assert not np.allclose(backbone("vit", "cpu", False)(trial_picture(32)), before)

    processor = vit / "preprocessor_config.json"
    processor.write_text(processor.read_text().replace("0.2", "0.25"))
    assert len({first.identity, retrained, describe("vit").identity}) == 3


def test_threads_get_a_core_each_and_training_keeps_its_threads_and_seed(vit, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    torch.set_num_threads(3)
    seed = torch.get_rng_state()
    look, counts = backbone(str(vit), "cpu", True), set()
    hook = torch.nn.modules.module.register_module_forward_hook(lambda *_: counts.add(torch.get_num_threads()))
    request.addfinalizer(hook.remove)

    pictures = np.random.default_rng(0).integers(0, 256, (24, 32, 32, 3), np.uint8)
    with ThreadPoolExecutor(6) as pool:
        together = list(pool.map(look, pictures))
    assert np.array_equal(together, [look(picture) for picture in pictures])
    assert counts == {1}
    with ThreadPoolExecutor(1) as new_thread:
        assert torch.get_num_threads() == new_thread.submit(torch.get_num_threads).result() == 3
    assert torch.equal(torch.get_rng_state(), seed)


def test_threads_that_ask_at_once_share_one_backbone(vit):
    start = threading.Barrier(4)

    def ask(_):
        start.wait()
        return backbone(str(vit), "cpu", False)

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(ask, range(4)))) == 1


def without_a_layer(folder):
    tensors = {key: x.clone() for key, x in load_file(folder / "model.safetensors").items() if "layernorm" not in key}
    save_file(tensors, folder / "model.safetensors")


def as_text_model(folder):
    tf.BertConfig().save_pretrained(folder)
    (folder / "preprocessor_config.json").unlink()


def with_own_code(folder):
    (folder / "own.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (as_text_model, "is a text or speech model"),
        (lambda folder: tf.VideoMAEConfig().save_pretrained(folder), "is a video model"),
        (lambda folder: tf.XCLIPConfig().save_pretrained(folder), "is a video model"),
        (lambda folder: tf.YolosConfig(architectures=["YolosForObjectDetection"]).save_pretrained(folder), "detector"),
        (lambda folder: saved(folder, tf.ViTMAEConfig(**TINY_VIT | {"patch_size": 4})), "at random"),
        (lambda folder: (folder / "config.json").unlink(), "no config.json"),
        (lambda folder: (folder / "config.json").write_text("[1"), "config.json: it cannot be read"),
        (lambda folder: (folder / "preprocessor_config.json").unlink(), "save the model's image processor"),
        (lambda folder: (folder / "model.safetensors").rename(folder / "pytorch_model.bin"), "no model.safetensors"),
        (lambda folder: (folder / "model.safetensors").write_text("cut short"), "cannot be run"),
        (lambda folder: (folder / "config.json").write_text('{"pretrained_cfg": {}}'), "for timm"),
        (without_a_layer, "missing or damaged"),
        (with_own_code, "custom code"),
    ],
)
def test_a_model_that_cannot_serve_is_refused_with_the_cause(vit, spoil, message):
    spoil(vit)
    with pytest.raises(InputError, match=message):
        describe(str(vit))
    assert not (vit / "ran").exists()


@pytest.mark.parametrize("name", ["nobody/no-such-model", "no/such/folder", "", "~nobody/x", "x" * 5000], ids=len)
def test_an_unknown_name_is_refused(name, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="is not a folder"):
        describe(name)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"halfseen\[backbones\]"):
        describe("microsoft/resnet-50")


def test_a_cache_that_cannot_be_written_stops_nothing(tmp_path, monkeypatch):
    published = weights.weights(weights.POSE_DETECTOR)
    (tmp_path / "file").touch()  # nobody can make a folder in it, not even root
    monkeypatch.setattr(runtime, "user_cache_path", lambda _: tmp_path / "file")
    monkeypatch.setenv("HALFSEEN_WEIGHTS", str(tmp_path / "file" / "weights"))
    monkeypatch.setattr(weights, "_fetch_blazepose", lambda destination: shutil.copy(published, destination))
    network = runtime.Network(blazepose._graph, weights.POSE_DETECTOR, (1,), 127.5, 127.5)
    assert np.isfinite(network(trial_picture(224))[0]).all()


def crash(_):
    raise NO_KERNEL


FAULTS = [
    (crash, r"failed on it \(CUDA error: no kernel image is available for execution on the device\)"),
    (lambda right: right * np.nan, "other results"),
    (lambda right: right * 0, "other results"),
    (lambda right: right * np.c_[[1, 1.2]], "other results"),  # only the second row
]


@pytest.fixture
def fake_gpu(monkeypatch):
    """Call it with what the card makes of the right answers: the small network's, and the backbone `fake`'s."""
    small_network = hardware._small_network

    def plug_in(network=lambda right: right * 1.001, tokens=lambda right: right * 1.001):
        def build(device, with_patches):
            return lambda picture: (tokens if device == "cuda" else np.array)(np.ones((2, 4)))

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(
            hardware, "_small_network", lambda device: (network if device == "cuda" else np.array)(small_network("cpu"))
        )
        monkeypatch.setitem(backbones.HAND_BUILT, "fake", Recipe("fake", 8, 4, build))

    monkeypatch.setattr(hardware, "_auto_took_gpu", threading.Event())
    remembered = hardware._small_network_fault, hardware._warn_once
    for function in remembered:
        function.cache_clear()
    yield plug_in
    for function in remembered:
        function.cache_clear()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["auto", "cuda"])
def test_a_gpu_that_matches_is_used(fake_gpu, name, monkeypatch):
    fake_gpu()
    monkeypatch.setattr(weights, "SHA256", {})  # no published weights can be loaded
    seed = torch.get_rng_state()
    with torch.inference_mode():
        assert torch.device(device_named(name)).type == "cuda"
    assert backbone("fake", name, True)(trial_picture(8))[0, 0] == 1.001
    assert torch.equal(torch.get_rng_state(), seed)


@pytest.mark.parametrize(("fault", "message"), FAULTS)
def test_a_gpu_that_fails_the_small_network_is_not_used(fake_gpu, fault, message):
    fake_gpu(network=fault)
    with pytest.warns(HalfseenWarning, match=message):
        assert device_named("auto") == "cpu"
    with warnings.catch_warnings(action="error"):  # it is said once
        assert device_named("auto") == "cpu"
    with pytest.raises(InputError, match=message):
        device_named("cuda")


@pytest.mark.parametrize(("fault", "message"), FAULTS)
def test_a_gpu_that_fails_the_backbone_is_not_used_for_it(fake_gpu, fault, message):
    fake_gpu(tokens=fault)
    with pytest.raises(InputError, match=message):
        backbone("fake", device_named("cuda"), True)
    with pytest.warns(HalfseenWarning, match=message):
        look = backbone("fake", torch.device(device_named("auto")).type, True)
    assert (look(trial_picture(8)) == 1).all()
