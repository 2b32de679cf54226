"""The one training loop: a phase on cached features with the encoder frozen, then those that tune it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from crypsis.losses.cross_view import draw_transform
from crypsis.losses.mean import Terms
from crypsis.models.modelfile import hub_keys
from crypsis.models.network import Network, Outputs, resize
from crypsis.training.batches import Batch, PhaseName, Sampler, Step
from crypsis.training.machine import Machine
from crypsis.training.objective import cross_view_terms, distillation_terms, mask_terms, presence_terms, scribble_terms
from crypsis.training.optimiser import check_finite, create_optimiser, rate_factor, update
from crypsis.training.settings import Settings


class Trainer:
    """A network with its optimiser. It takes the steps of a run one at a time."""

    def __init__(
        self, network: Network, settings: Settings, sampler: Sampler, machine: Machine, teacher: Network | None = None
    ) -> None:
        self.network, self.settings, self.sampler, self.machine = network, settings, sampler, machine
        self.teacher = teacher
        machine.prepare(network)
        if teacher:
            teacher.prepare_for_inference()
            machine.prepare(teacher)
            teacher.encoder.to(torch.bfloat16 if machine.bf16 else torch.float32)
        self.encoder_parameters = network.tunable_encoder_parameters()
        self.decoder_parameters = [p for name, p in network.named_parameters() if not name.startswith("encoder.")]
        self.enter("frozen")

    def enter(self, phase: PhaseName) -> None:
        """Begins a phase: chooses what is trained, and makes a new optimiser."""
        self.phase = phase
        encoder = self.encoder_parameters if phase != "frozen" else []
        self.trained = self.decoder_parameters + encoder
        self.network.requires_grad_(False)
        for parameter in self.trained:
            parameter.requires_grad_(True)
        self.optimiser = create_optimiser(self.settings.optimiser, self.decoder_parameters, encoder)

    def state(self) -> dict[str, Any]:
        """The phase, the optimiser's state and the weights that training changes."""
        fixed = hub_keys(self.network)
        weights = {key: tensor for key, tensor in self.network.state_dict().items() if key not in fixed}
        return {"phase": self.phase, "weights": weights, "optimiser": self.optimiser.state_dict()}

    def restore(self, state: dict[str, Any]) -> None:
        """Goes back to what `state` gave."""
        self.network.load_state_dict(self.network.state_dict() | state["weights"])
        self.enter(state["phase"])
        self.optimiser.load_state_dict(state["optimiser"])

    def train_step(self, number: int, step: Step, batch: Batch) -> float:
        """Updates the network with this process's part of the step's batch, and returns the whole loss."""
        if step.phase != self.phase:
            self.enter(step.phase)
        settings, machine, network = self.settings, self.machine, self.network
        machine.seed(settings.seed, number)
        network.train()
        network.encoder.train(step.phase != "frozen")
        loss = machine.backward(self._terms(number, step, batch), self.trained)
        check_finite(loss, self.trained, f"{step.phase}.rate")
        rate = getattr(settings, step.phase).rate * rate_factor(settings.optimiser, step)
        with machine.autocast():
            update(self.optimiser, settings.optimiser, rate)
        return loss

    def _terms(self, number: int, step: Step, batch: Batch) -> Terms:
        network, loss = self.network, self.settings.loss
        with self.machine.autocast():
            features = self._frozen_features(step, batch) if step.phase == "frozen" else network.encode(batch.images)
            outputs = network.decode(features, batch.images)
        # Drawn from the step alone, so that all processes share it.
        transform = draw_transform(
            loss.transforms, loss.combine_transforms, np.random.default_rng([self.settings.seed, number])
        )
        terms = mask_terms(outputs, network.map_weights, batch) | scribble_terms(outputs, network, loss, step, batch)
        terms |= cross_view_terms(outputs, self._run, network.stride, loss, transform, batch)
        if self.teacher and step.phase != "frozen":  # it would cost many times as much as a step on cached features
            with torch.no_grad(), self.machine.autocast():
                taught = self.teacher(batch.images)
            terms |= distillation_terms(outputs, taught, loss, batch)
        return terms | (presence_terms(outputs, loss.presence, batch) if self.sampler.empties else {})

    def _run(self, images: Tensor) -> Outputs:
        with self.machine.autocast():
            return self.network(images)

    @torch.no_grad()
    def _frozen_features(self, step: Step, batch: Batch) -> list[Tensor]:
        """Each photo is encoded alone and unflipped, so its features are the same cached or not."""
        cache, rows = self.sampler.corpus.cache, []
        for index, image, flipped in zip(self.machine.shard(step.indices), batch.images, batch.flipped, strict=True):
            key = f"features-{step.size}-{index}"
            if (maps := cache.get(key)) is None:
                encoded = self.network.encode((image.flip(2) if flipped else image)[None].contiguous())
                maps = [m.permute(0, 2, 3, 1).bfloat16() for m in encoded]
                cache.put(key, maps)
            rows.append([(m.flip(2) if flipped else m).to(image.device) for m in maps])
        kind = torch.bfloat16 if self.machine.bf16 else torch.float32
        return [torch.cat(maps).permute(0, 3, 1, 2).to(kind) for maps in zip(*rows, strict=True)]

    @torch.no_grad()
    def validate(self, indices: list[int], size: int) -> float | None:
        """The mean IoU with the masks; for scribbles, on their strokes alone."""
        self.network.eval()
        indices = self.machine.shard([i for i in indices if self.sampler.corpus.kinds[i] in ("mask", "scribble")])
        scores = []
        for start in range(0, len(indices), self.settings.batch):
            samples = self.sampler.plain_samples(indices[start : start + self.settings.batch], size)
            batch = self.sampler.stacked(samples, self.machine.device)
            scores += _overlaps(self._run(batch.images), batch)
        scores = [score for part in self.machine.gather(scores) for score in part]
        return float(np.mean(scores)) if scores else None


def _overlaps(outputs: Outputs, batch: Batch) -> list[float]:
    scores = []
    found = resize(outputs.logits.float(), batch.labels.shape[2:]) > 0
    for row, mask in enumerate(found):
        inside, outside = batch.classes(row)
        scores.append(float(((mask & inside).sum() + 1) / (inside.sum() + (mask & outside).sum() + 1)))
    return scores
