import copy
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from support import toy
from support.networks import NETWORKS, ours, random_rows, transformers_model

import bleuprint
from bleuprint.interface import Source
from bleuprint.models.cpu import products
from bleuprint.models.cpu.pages import release_pages
from bleuprint.models.cpu.products import has_onednn, packed_linear, packed_output_layer
from bleuprint.models.packed_transformer import PackedTransformer
from bleuprint.models.packing import Packer
from bleuprint.search import Sqd
from bleuprint.search.tokens.top_k import top_log_probs

pytestmark = pytest.mark.skipif(not has_onednn(), reason="this processor takes the plain path")
EVERY = NETWORKS | {
    name: lambda name=name: ours(transformers_model(name), banned=(1,))
    for name in ("flan-t5", "bart", "mbart")
}


def found(model, source):
    return [output for outcome in Sqd(beam_size=3, n_best=3)(model, source) for output in outcome.hypotheses]


@pytest.fixture(params=["MKL", "oneDNN", "BLAS or oneDNN"])
def library(request, monkeypatch):
    uses_blas = request.param == "BLAS or oneDNN" and has_onednn()
    monkeypatch.setattr("bleuprint.models.cpu.products.prefers_mkl", lambda: request.param == "MKL")
    monkeypatch.setattr("bleuprint.models.cpu.products._prefers_blas", lambda: uses_blas)


@pytest.mark.parametrize("network", EVERY)
def test_a_packed_network_finds_what_the_plain_one_does(network, library, monkeypatch):
    monkeypatch.setattr("bleuprint.models.packed_transformer._ENCODED_AT_ONCE", 21)
    model, source = EVERY[network](), Source.of_ids(random_rows(2, 7, 7, 4))
    packed = Packer()(model)
    assert packed is not model
    fast, plain = found(packed, source), found(model, source)
    assert [output.tokens for output in fast] == [output.tokens for output in plain]
    assert [output.score for output in fast] == pytest.approx([output.score for output in plain], abs=1e-4)


@pytest.mark.parametrize(("precision", "error"), [("float32", 1e-5), ("bfloat16", 0.01), ("int8", 0.03)])
@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("sources", [2, 20])
def test_a_product_is_as_close_as_its_precision_allows_in_every_row(
    precision, error, relu, biased, sources, library
):
    weight, bias = torch.randn(40, 96), torch.randn(40) / 100 if biased else None
    inputs = torch.randn(sources, 3, 96) * torch.tensor([0.01, 1, 100])[:, None]
    plain = F.linear(inputs, weight, bias)
    plain = plain.relu() if relu else plain
    assert (
        (packed_linear(weight, bias, precision, relu)(inputs) - plain).norm(dim=-1)
        < error * plain.norm(dim=-1)
    ).all()


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_huge_channel_that_all_tokens_weigh_alike_does_not_blur_the_logits(precision):
    weight, bias, hidden = torch.randn(40, 96), torch.randn(40), torch.randn(2, 3, 96)
    weight[:, 0], weight[:, 1], hidden[..., 0] = 3 + weight[:, 0] / 100, 0, 200
    bias[7] = -torch.inf
    plain = F.linear(hidden, weight, bias)
    torch.testing.assert_close(packed_output_layer(weight, bias, precision)(hidden), plain, atol=0.5, rtol=0)
    assert not torch.allclose(packed_linear(weight, bias, precision)(hidden), plain, atol=1, rtol=0)


@pytest.mark.parametrize("fused", [False, True])
def test_a_search_after_a_training_step_sees_the_new_weights(fused):
    model, source, packer = NETWORKS["t5"](), Source.of_ids(random_rows(3, 5)), Packer()
    before, optimizer = found(packer(model), source), torch.optim.AdamW(model.parameters(), 0.1, fused=fused)
    assert packer(model) is packer(model)
    sum(weight.square().sum() for weight in model.train().parameters()).backward()
    optimizer.step()
    optimizer.zero_grad()
    after = [output.score for output in found(packer(model), source)]
    assert after == pytest.approx([output.score for output in found(model, source)], abs=1e-4)
    assert after != pytest.approx([output.score for output in before], abs=1e-2)


@pytest.mark.filterwarnings("ignore:this device has no")
@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_a_model_in_low_precision_translates_alike_and_is_copied_and_saved_whole(
    precision, transformer_run, tmp_path
):
    lines, model = (
        [source for source, _ in toy.pairs(30, 9)],
        bleuprint.load(transformer_run, precision=precision),
    )
    texts, exact = model.translate(lines), bleuprint.load(transformer_run).translate(lines)
    assert bleuprint.score(texts, [exact])["bleu"] > 90
    assert copy.deepcopy(model).translate(lines) == texts
    model.save(tmp_path / "model")
    assert (tmp_path / "model/model.safetensors").read_bytes() == (
        transformer_run.model / "model.safetensors"
    ).read_bytes()


@given(st.integers(1, 9), st.integers(2, 3000), st.integers(1, 7), st.integers(0, 99))
def test_the_likeliest_tokens_are_those_of_a_plain_top_k(rows, size, count, seed):
    logits = 10 * torch.randn(rows, size + 1000 * (seed % 2), generator=torch.Generator().manual_seed(seed))
    logits[:, 0], logits[0, -1] = -torch.inf, 200 * (seed % 3 == 0)
    log_probs, tokens = top_log_probs(logits, count)
    plain = logits.log_softmax(-1)
    torch.testing.assert_close(
        log_probs, plain.topk(min(count, logits.shape[1])).values, atol=1e-4, rtol=1e-5
    )
    torch.testing.assert_close(log_probs, plain.gather(1, tokens), atol=1e-4, rtol=1e-5)


@pytest.mark.parametrize("fault", ["absent", "wrong"])
def test_an_operator_that_fails_its_self_check_gives_way_to_the_plain_product(fault, monkeypatch):
    def broken(inputs, *_):
        if fault == "absent":
            raise AttributeError("no such operator")
        return inputs.new_zeros(len(inputs), 64)

    monkeypatch.setattr(products, "_works", products._works.__wrapped__)
    monkeypatch.setattr(products, "_onednn_linear", broken)
    monkeypatch.setattr(products._Mkl, "forward", lambda _, inputs: broken(inputs))
    inputs, weight = torch.randn(40, 8), torch.randn(5, 8)
    with torch.no_grad():
        assert products.linear(inputs, weight).equal(F.linear(inputs, weight))
    assert packed_linear(weight, None, "float32")(inputs).equal(F.linear(inputs, weight))


def test_threads_share_one_packed_copy(transformer_run, monkeypatch):
    copies, pack = [], PackedTransformer.__init__

    def slowly(self, *arguments):
        copies.append(self)
        time.sleep(0.2)  # long enough for every thread to ask
        pack(self, *arguments)

    batches = [[source for source, _ in toy.pairs(5, seed)] for seed in range(4)]
    expected = list(map(bleuprint.load(transformer_run).translate, batches))
    monkeypatch.setattr(PackedTransformer, "__init__", slowly)
    with ThreadPoolExecutor(len(batches)) as pool:
        assert list(pool.map(bleuprint.load(transformer_run).translate, batches)) == expected
    assert len(copies) == 1


def test_int8_gives_a_row_the_same_result_among_few_and_among_many():
    product, inputs = packed_linear(torch.randn(40, 96), torch.randn(40), "int8"), torch.randn(50, 96)
    torch.testing.assert_close(product(inputs[:3]), product(inputs)[:3], atol=1e-4, rtol=1e-4)


def test_releasing_pages_loses_no_weight(tmp_path):
    original = torch.randn(3, 20_000)
    original.numpy().tofile(tmp_path / "weights")
    mapped, in_memory = torch.from_file(str(tmp_path / "weights"), size=60_000).view(3, -1), original.clone()
    mapped[1, 9000] = original[1, 9000] = in_memory[1, 9000] = 7
    assert mapped.equal(original)
    for weight in (*mapped, in_memory):
        release_pages(weight)
    assert mapped.equal(original) and in_memory.equal(original)


def test_int8_gives_the_same_on_both_sides_of_a_switch_between_libraries(monkeypatch):
    monkeypatch.setattr(products, "_has_vnni", lambda: True)
    weight, inputs = torch.randn(40, 96), torch.randn(50, 96)
    weight[:, 0] = 20  # the rest then stay small, as a processor without VNNI needs them to
    product = packed_linear(weight, None, "int8")
    torch.testing.assert_close(torch.cat([product(row[None]) for row in inputs]), product(inputs))
