import pytest
import torch
import torch.nn.functional as F
from support.networks import NETWORKS, SIZE, forced_log_prob, lstm, random_rows

from bleuprint import debleu_loss
from bleuprint.data.corpus import Corpus
from bleuprint.interface import IGNORE, Batch, Source, pad
from bleuprint.metrics.rewards import Rewards
from bleuprint.objectives import CrossEntropy, Debleu, MinimumRisk, Mixture, PolicyGradient, Step
from bleuprint.objectives.base import Criterion
from bleuprint.objectives.rollout import roll_out, scheduled_sampling, teacher_mask
from bleuprint.objectives.shared_product import shared_product
from bleuprint.search import Beam, Greedy


def detokenize(ids):
    return " ".join(map(str, ids))


def batch_for(model, sources, targets):
    return Batch(Source.of_ids(sources), pad(([*row, model.tokens.end] for row in targets), IGNORE))


def loss_of(objective, model, batch):
    return objective.loss(objective.sums(Step(model, batch, detokenize)))


OBJECTIVES = {
    "cross-entropy": CrossEntropy(),
    "debleu-reference": Debleu(feed="reference"),
    "debleu-reference-masked": Debleu(feed="reference", mask="2:2"),
    "debleu-soft": Debleu(feed="soft", mask="4:2", overhang=False),
    "debleu-gumbel": Debleu(feed="gumbel", mask="2:2"),
    "debleu-soft-top-k": Debleu(feed="soft", top_k=4),
    "debleu-greedy": Debleu(feed="greedy"),
    "policy-gradient": PolicyGradient(samples=16),
    "self-critical-cider": PolicyGradient(samples=16, reward="cider", baseline="greedy"),
    "minimum-risk": MinimumRisk(),
    "minimum-risk-sampled": MinimumRisk(search="sample", candidates=16),
    "scheduled-sampling": CrossEntropy(scheduled_sampling=0.3),
    "function": Mixture((1.0, debleu_loss)),
}


@pytest.mark.parametrize("name", OBJECTIVES)
def test_each_objective_alone_learns_a_toy_task(name):
    model, sources, targets = lstm(embedding=24, hidden=24, decoder_layers=1), [[3], [4]], [[5, 6, 7], [8, 9]]
    batch, optimizer = batch_for(model, sources, targets), torch.optim.Adam(model.parameters(), 0.01)

    def solved():
        return [list(outcome.hypotheses[0].tokens) for outcome in Greedy()(model, batch.source)] == targets

    def train(objective, batch, steps):
        for _ in range(steps):
            optimizer.zero_grad()
            loss_of(objective, model, batch).backward()
            optimizer.step()

    if name != "cross-entropy":
        # BLEU objectives follow pretraining. This one knows the answer, and prefers a wrong one.
        train(CrossEntropy(), batch_for(model, sources * 3, [[5, 10, 7], [11, 9]] * 2 + targets), 60)
    assert not solved()
    train(OBJECTIVES[name], batch, 60)
    assert solved()


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("name", OBJECTIVES)
def test_each_objective_reaches_every_weight_of_each_network_in_half_precision(name, network):
    model, objective = NETWORKS[network]().train(), OBJECTIVES[name]
    if isinstance(objective, PolicyGradient | MinimumRisk):
        objective = objective.replace(reward=lambda texts, _: [len(text) % 3 for text in texts])
    criterion = Criterion(model, objective, detokenize, Rewards())
    with torch.autocast("cpu", torch.bfloat16):
        sums = criterion(batch_for(model, random_rows(4, 2), random_rows(3, 6)))
    criterion.loss(sums).backward()
    gradients = [weight.grad for weight in model.parameters() if weight.requires_grad]
    assert all(gradient is not None and gradient.isfinite().all() for gradient in gradients)
    assert sum(bool(gradient.any()) for gradient in gradients) > 0.8 * len(gradients)  # key biases have none


def test_cross_entropy_and_the_papers_debleu_equal_their_plain_forms():
    model = lstm()
    batch = batch_for(model, random_rows(4, 2), random_rows(3, 6))
    logits = Step(model, batch, detokenize).logits
    plain = F.cross_entropy(logits.mT, batch.labels)
    mixture = Mixture((0.5, CrossEntropy(label_smoothing=0)), (2.0, Debleu(overhang=False)))
    torch.testing.assert_close(
        loss_of(mixture, model, batch), 0.5 * plain + 2 * debleu_loss(logits, batch.labels)
    )


@pytest.mark.parametrize("feed", ["soft", "gumbel", "greedy"])
@pytest.mark.parametrize("network", ["paper-lstm", "default-lstm", "m2m100"])
def test_a_feed_differs_from_the_reference_only_after_an_unmasked_position(feed, network):
    model = NETWORKS[network]()
    step = Step(model, batch_for(model, random_rows(4, 2), random_rows(5, 5)), detokenize)
    given, columns = torch.tensor([True, True, False, True, True, True]), torch.arange(SIZE).expand(2, -1)
    fed, forced = roll_out(step, feed, given, 1.0).at(columns), step.logits.log_softmax(-1)
    torch.testing.assert_close(fed[:, :3], forced[:, :3], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(fed[:, 3], forced[:, 3], atol=1e-3)


def test_a_shared_product_has_the_gradients_of_plain_ones_in_every_backward_pass():
    weight, first = torch.randn(6, 6, requires_grad=True), torch.randn(2, 1, 6, requires_grad=True)

    def gradients(multiply):
        multiply(first)  # a result that nothing reads
        loss = multiply(multiply(first).tanh()).square().sum()
        return [torch.autograd.grad(loss, [weight, first], retain_graph=True) for _ in range(2)]

    torch.testing.assert_close(gradients(shared_product(weight)), gradients(lambda inputs: inputs @ weight))


@pytest.mark.parametrize("network", ["lstm", "default-lstm", "t5"])
def test_a_soft_token_of_the_top_k_is_the_whole_one_when_k_is_the_vocabulary(network):
    model = NETWORKS[network]()
    batch, weights = batch_for(model, random_rows(4, 2), random_rows(5, 3)), list(model.parameters())
    whole, widest, narrow = (loss_of(Debleu(feed="soft", top_k=k), model, batch) for k in (None, SIZE, 2))
    torch.testing.assert_close(
        *((loss, torch.autograd.grad(loss, weights)) for loss in (widest, whole)), atol=1e-4, rtol=1e-3
    )
    assert not torch.isclose(narrow, whole)


@pytest.mark.parametrize("mask", ["1:0", "2:1"])
@pytest.mark.parametrize("network", NETWORKS)
def test_the_greedy_feeds_parallel_pass_equals_decoding_step_by_step(network, mask):
    model = NETWORKS[network]()
    batch, weights = batch_for(model, random_rows(4, 2), random_rows(5, 3)), list(model.parameters())

    def loss_and_gradients(**feed):
        torch.manual_seed(0)  # the mask's shift
        loss = loss_of(Debleu(mask=mask, **feed), model, batch)
        loss.backward()
        gradients = [weight.grad.to_dense() for weight in weights if weight.requires_grad]
        model.zero_grad()
        return loss, gradients

    torch.testing.assert_close(
        loss_and_gradients(feed="greedy"), loss_and_gradients(feed="soft", top_k=1), atol=1e-4, rtol=1e-3
    )


@pytest.mark.parametrize(
    ("feed", "top_k", "mixed"), [("soft", None, SIZE - 1), ("soft", 3, 3), ("greedy", None, 0)]
)
def test_the_gradient_flows_through_the_tokens_that_a_feed_mixes(feed, top_k, mixed):
    model = lstm()
    step = Step(model, batch_for(model, [[3]], [[4]]), detokenize)
    second = roll_out(step, feed, torch.tensor([False, False]), 1.0, top_k).at(torch.tensor([[5, 6]]))[0, 1]
    (by_bias,) = torch.autograd.grad(second[0] - second[1], model.bias)  # the normalizer cancels
    by_bias[[5, 6]] -= torch.tensor([1, -1])
    assert (by_bias.abs() > 1e-7).sum() == mixed


def test_teacher_masks_repeat_their_pattern_at_every_shift():
    seen = {"".join(str(int(given)) for given in teacher_mask("4:2", 8)) for _ in range(100)}
    assert seen == {("110000" * 3)[shift : shift + 8] for shift in range(6)}
    assert not teacher_mask("1:0", 8).any()


def test_a_reward_is_given_text_without_forced_tokens():
    model, calls = NETWORKS["m2m100"](), []
    objective = PolicyGradient(samples=2, reward=lambda *texts: calls.append(texts) or [0.5] * 4)
    assert loss_of(objective, model, batch_for(model, random_rows(2, 2), [[4, 5], [6]])) == 0
    assert calls[0][1] == [["4 5"], ["4 5"], ["6"], ["6"]]


def test_rewards_and_debleu_read_every_reference_of_a_source():
    model, calls = lstm(), []
    batch = Corpus.of([([3, 0], [4, 5, 0]), ([3, 0], [6, 0]), ([7, 0], [8, 0])]).batch([1, 2])
    objective = PolicyGradient(
        samples=1, baseline="greedy", reward=lambda *texts: calls.append(texts) or [0.5] * 2
    )
    assert loss_of(objective, model, batch) == 0
    assert calls[0][1] == [["6", "4 5"], ["8"]]
    assert loss_of(Debleu(references="all"), model, batch) < loss_of(Debleu(references="one"), model, batch)


def test_minimum_risk_is_the_expected_cost_under_renormalized_probabilities():
    model, source = lstm(), [3, 4]
    batch = batch_for(model, [source], [[5, 6, 7]])
    found = Beam(beam_size=3, n_best=3, min_length=0, max_length=7)(model, batch.source)[0].hypotheses
    scores = torch.tensor(
        [forced_log_prob(model, source, output) / (len(output.tokens) + (not output.cut)) for output in found]
    )
    objective = MinimumRisk(candidates=3, sharpness=4, reward=lambda *_: [1.0, 0.5, 0.0])
    torch.testing.assert_close(
        loss_of(objective, model, batch), (4 * scores).softmax(0) @ torch.tensor([0, 0.5, 1])
    )


def test_scheduled_sampling_feeds_a_draw_by_its_chance():
    model = lstm()
    step = Step(model, batch_for(model, [[3]] * 400, [[4]] * 400), detokenize)
    changed = (scheduled_sampling(step, 0.25).of(step.batch.labels) - step.softmax.of(step.batch.labels))[
        :, 1
    ].abs() > 1e-5
    assert 0.15 < changed.float().mean() < 0.3
