"""Speed of HitNet and CRNet at the papers' sizes, with random weights, against eager fp32 and the literal losses."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from timing import baseline, data, photos, predict, scratch, seconds

from crypsis.cli.process import keep_freed_memory
from crypsis.data.datasets import read_dataset
from crypsis.losses.cross_view import draw_transform
from crypsis.models import modelfile
from crypsis.models.registry import NAMED
from crypsis.training.batches import Sampler, Step
from crypsis.training.cache import DiskCache
from crypsis.training.corpus import Corpus
from crypsis.training.machine import Machine
from crypsis.training.settings import resolve_settings
from crypsis.training.trainer import Trainer

sys.path.append(str(Path(__file__).parents[1]))
from tests.losses import literal  # noqa: E402

BATCH = {"hitnet": 2, "crnet": 4}


def literal_loss(name, network, batch):
    outputs, size = network(batch.images), batch.images.shape[2:]
    weighted = [(w, literal.resize(logits, size)) for w, logits in zip(network.map_weights, outputs.maps, strict=True)]
    if name == "hitnet":
        return sum(weight * literal.mask_loss(logits, batch.labels / 255) for weight, logits in weighted)

    def scaled(maps, factor):
        return F.interpolate(maps, scale_factor=factor, mode="bilinear", align_corners=True)

    loss, main = 0, weighted[0][1]
    for weight, logits in weighted:
        affinity = literal.context_affinity(scaled(logits.sigmoid(), 0.25), scaled(batch.images, 0.25))
        loss += weight * (literal.partial_cross_entropy(logits, batch.labels) + 0.3 * affinity)
    transform = draw_transform(["flip"], False, np.random.default_rng(0))
    view = scaled(transform(batch.images), 0.6)
    second = scaled(literal.resize(network(view).logits, view.shape[2:]).sigmoid(), 0.5)
    loss += literal.cross_view(scaled(transform(main.sigmoid()), 0.3), second) + 0.05 * literal.inside_view(main)
    return loss + 0.3 * literal.semantic_significance(
        main.sigmoid(), batch.labels, outputs.head_input, network.head.weight
    )


def training_step(name: str) -> None:
    network, card = modelfile.build(NAMED[name], pretrained=False)
    indices, settings = list(range(BATCH[name])), resolve_settings(None, {"model": name})
    examples = read_dataset(data() / "cod/train", "masks" if name == "hitnet" else "scribbles").examples[: len(indices)]
    with scratch() as work:
        sampler = Sampler(
            Corpus(examples, card.preprocessing, False, DiskCache(work / "cache", 1)), settings, indices, network.stride
        )
        step = Step("tuned", 1, 1, 0, card.preprocessing.size, indices, False)
        batch = sampler.stacked(sampler.samples(step, indices), torch.device("cpu"))
        optimiser = torch.optim.AdamW(network.parameters(), 1e-6)

        def eager_step() -> None:
            optimiser.zero_grad()
            literal_loss(name, network, batch).backward()
            optimiser.step()

        eager = seconds(eager_step, repeats=2)
        keep_freed_memory()
        trainer = Trainer(network, settings, sampler, Machine("cpu", "auto"))
        ours = seconds(lambda: trainer.train_step(0, step, batch), repeats=2)
    print(f"{name} training step, batch {len(indices)}: {ours:.2f} s against {eager:.2f} s, {eager / ours:.1f}×")


def prediction() -> None:
    unit = baseline()
    with scratch() as work:
        folder = photos(work / "photos", 200)
        for name in BATCH:
            network, card = modelfile.build(NAMED[name], pretrained=False)
            torch.nn.init.constant_(network.head.bias, -1e3)  # random weights would mark thousands of specks
            modelfile.save(work / name, network, card)
            predict(folder / "0.jpg", "-m", work / name)
            each = predict(folder, "-m", work / name)[0] / 200
            with torch.inference_mode():
                image = torch.randn(1, 3, card.preprocessing.size, card.preprocessing.size)
                eager = seconds(lambda network=network, image=image: network.eval()(image))
            print(f"{name}: {each * 1000:.0f} ms a photo, throughput {unit / each:.1f}×, {eager / each:.1f}× eager")


if len(sys.argv) == 1:  # a process each, as our trainer's memory settings would speed up the next eager run
    for part in ("predict", *BATCH):
        subprocess.run([sys.executable, __file__, part], check=True)
elif sys.argv[1] == "predict":
    prediction()
else:
    training_step(sys.argv[1])
