from types import SimpleNamespace

import torch

from crypsis.losses.distillation import likeness_divergence
from crypsis.training.batches import Batch
from crypsis.training.objective import distillation_terms, presence_terms
from crypsis.training.settings import Loss


def test_likeness_ignores_the_width_and_axes_of_features_but_not_which_places_are_alike():
    features, wider = torch.randn(2, 6, 5, 5), torch.linalg.qr(torch.randn(10, 6)).Q
    taught = torch.einsum("dc,nchw->ndhw", wider, features)
    assert likeness_divergence(features, taught).value < 1e-5 < 1 < likeness_divergence(features.flip(2), taught).value


def test_presence_is_raised_by_a_mask_or_an_unmarked_animal_and_lowered_by_an_empty_scene():
    presence = torch.zeros(4, requires_grad=True)
    batch = Batch(None, torch.full((4, 1, 2, 2), 2), ["mask", "present", "empty", "scribble"], [False] * 4)
    presence_terms(SimpleNamespace(presence=presence), 1, batch)["presence"][1].value.backward()
    assert presence.grad.sign().tolist() == [-1, -1, 1, 0]  # strokes on the background alone say nothing


def test_a_photo_without_a_mask_is_pulled_to_the_teachers_map_and_an_empty_one_to_nothing():
    features, logits = torch.randn(2, 4, 3, 3), torch.zeros(2, 1, 8, 8, requires_grad=True)
    taught = SimpleNamespace(logits=torch.full((2, 1, 8, 8), 5.0), features=features)
    batch = Batch(None, None, ["present", "empty"], [False, False])
    terms = distillation_terms(SimpleNamespace(logits=logits, features=features), taught, Loss(), batch)
    terms["distillation"][1].value.backward()
    assert (logits.grad[0] < 0).all() and (logits.grad[1] > 0).all()
