"""Fine-tunes the encoder on a folder that `prepare` wrote: python -m tests.training.fit FOLDER NETWORK

`turns` learns from all the examples. `pairs` should start from that network, and learns from revisions alone. Each is
written to the folder after each epoch. A GPU is used if there is one.
"""

import argparse
import copy
import lzma
import pickle
import random
from pathlib import Path

import numpy as np
import torch
from torch.nn import functional
from tqdm import tqdm
from transformers import BertConfig, BertModel, get_linear_schedule_with_warmup

BATCH, ROLES, ODDS, RELATIONS, POSITIONS = 32, 9, 8, 5, 256
DROPPED = 0.03
"""The share of words that each step hides."""
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class Network(torch.nn.Module):
    def __init__(self, folder, options):
        super().__init__()
        config, packed, self.step = pickle.loads((folder / "base.pickle").read_bytes())
        weights = {n: torch.tensor(w[0] * w[1] if isinstance(w, tuple) else w) for n, w in packed.items()}
        config |= {"vocab_size": 1, "pad_token_id": 0, "num_hidden_layers": options.layers}
        config |= dict.fromkeys(("hidden_dropout_prob", "attention_probs_dropout_prob"), options.dropout)
        config["hidden_act"] = "gelu_pytorch_tanh"  # NumPy has no error function
        self.bert = BertModel(BertConfig(**config), add_pooling_layer=False)
        self.bert.load_state_dict(weights, strict=False)
        width = config["hidden_size"]
        self.roles = torch.nn.ParameterList(torch.zeros(ROLES, width) for _ in range(options.layers))
        self.head = torch.nn.Linear(width, ODDS + RELATIONS)
        # The word embeddings stay as they are, so that words which training never saw keep their meaning.
        self.bert.embeddings.requires_grad_(False)
        for number in range(options.frozen):
            self.bert.encoder.layer[number].requires_grad_(False)
            self.roles[number].requires_grad_(False)

    def forward(self, embeddings, roles, mask):
        hidden = self.bert.embeddings(inputs_embeds=embeddings.float() * self.step)
        for layer, by_role in zip(self.bert.encoder.layer, self.roles, strict=True):
            hidden = layer(hidden + functional.embedding(roles, by_role), mask)
        return self.head(hidden)


def batches(examples, chance):
    """Examples of like length go together, to save padding."""
    ordered = sorted(examples, key=lambda example: len(example["ids"]) * chance.uniform(0.93, 1.07))
    return [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]


def padded(batch, name):
    rows = [torch.from_numpy(example[name]) for example in batch]
    return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(DEVICE)


def outputs(network, table, batch):
    ids = padded(batch, "ids").long()
    lengths = torch.tensor([len(example["ids"]) for example in batch], device=DEVICE)
    mask = (torch.arange(ids.shape[1], device=DEVICE) < lengths[:, None])[:, None, None]
    ids = ids * (torch.rand(ids.shape, device=DEVICE) >= DROPPED)
    with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
        return network(table[ids], padded(batch, "roles").long(), mask).float()


def loss(logits, batch):
    targets, weights = (padded(batch, name).float() for name in ("targets", "weights"))
    tokens = functional.binary_cross_entropy_with_logits(
        logits[..., :ODDS], targets, weights, reduction="sum"
    )
    # Where the label allows several relations, they share the credit.
    allowed = torch.tensor([example["relations"] for example in batch], device=DEVICE)
    shares = logits[:, 0, ODDS:].log_softmax(-1).masked_fill(~allowed, -1e4).logsumexp(-1)
    return (tokens - 3 * (shares * allowed.any(-1)).sum()) / BATCH


def fit(network, table, examples, options):
    chance = random.Random(options.seed)
    fresh = [*network.head.parameters(), *network.roles]
    groups = [{"params": network.bert.parameters()}, {"params": fresh, "lr": 15 * options.rate}]
    optimiser = torch.optim.AdamW(groups, options.rate, weight_decay=0.05, fused=True)
    steps = options.epochs * len(batches(examples, chance))
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 25, steps)
    for _ in range(options.epochs):
        epoch = batches(examples, chance)
        for batch in tqdm(chance.sample(epoch, len(epoch)), mininterval=10):
            loss(outputs(network, table, batch), batch).backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
        export(copy.deepcopy(network).cpu(), options.folder / f"{options.network}.npy")


def record(fields):
    """Arrays under their names as one NumPy record, which can be mapped from its file."""
    arrays = {name: np.asarray(value) for name, value in fields.items()}
    return np.array(tuple(arrays.values()), [(name, a.dtype, a.shape) for name, a in arrays.items()])


def parts_of(layer):
    """A layer's dense maps and its norms, under the names that the shipped file gives them."""
    attention = layer.attention.self
    dense = {
        "attention": (attention.query, attention.key, attention.value),
        "merge": (layer.attention.output.dense,),
        "widen": (layer.intermediate.dense,),
        "narrow": (layer.output.dense,),
    }
    return dense, {"attention_norm": layer.attention.output.LayerNorm, "norm": layer.output.LayerNorm}


@torch.no_grad()
def export(network, path):
    def dense(parts):
        weight, bias = (torch.cat([getattr(part, name) for part in parts]) for name in ("weight", "bias"))
        scale = weight.abs().amax(1) / 127
        return record({"weight": (weight.T / scale).round().to(torch.int8), "scale": scale, "bias": bias})

    def norm(part):
        return record({"weight": part.weight.data, "bias": part.bias.data})

    def layer(own, roles):
        maps, norms = parts_of(own)
        fields = {name: dense(parts) for name, parts in maps.items()} | {n: norm(p) for n, p in norms.items()}
        return record({"roles": roles.data, **fields})

    embeddings = network.bert.embeddings
    fields = {
        "step": np.float32(network.step),
        "positions": embeddings.position_embeddings.weight[:POSITIONS]
        + embeddings.token_type_embeddings.weight[0],
        "norm": norm(embeddings.LayerNorm),
        "layers": np.stack(list(map(layer, network.bert.encoder.layer, network.roles))),
        "head": dense([network.head]),
    }
    np.save(path, record(fields)[None])


@torch.no_grad()
def restore(network, path):
    def fill(parts, weight, bias):
        weights, biases = (torch.tensor(whole.copy()).chunk(len(parts)) for whole in (weight, bias))
        for part, own_weight, own_bias in zip(parts, weights, biases, strict=True):
            part.weight.copy_(own_weight)
            part.bias.copy_(own_bias)

    def dense(parts, kept):
        fill(parts, (kept["weight"] * kept["scale"]).T, kept["bias"])

    saved = np.load(path)[0]
    dense([network.head], saved["head"])
    for own, roles, kept in zip(network.bert.encoder.layer, network.roles, saved["layers"], strict=True):
        maps, norms = parts_of(own)
        roles[: len(kept["roles"])] = torch.tensor(kept["roles"].copy())
        for name, parts in maps.items():
            dense(parts, kept[name])
        for name, part in norms.items():
            fill([part], kept[name]["weight"], kept[name]["bias"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("network", choices=("turns", "pairs"))
    parser.add_argument("--start", type=Path, help="a network to go on from")
    for name, default in {
        "layers": 6,
        "frozen": 2,
        "epochs": 3,
        "rate": 2e-4,
        "dropout": 0.0,
        "seed": 0,
    }.items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    options = parser.parse_args()
    torch.manual_seed(options.seed)
    table = torch.from_numpy(np.load(options.folder / "embeddings.npy")).to(DEVICE)
    examples = pickle.loads(lzma.decompress((options.folder / f"{options.network}.xz").read_bytes()))
    network = Network(options.folder, options)
    if options.start:
        restore(network, options.start)
    fit(network.to(DEVICE).train(), table, examples, options)


if __name__ == "__main__":
    main()
