"""The papers' formulas, written out term by term. The fast losses are tested, and timed, against these."""

import torch
import torch.nn.functional as F


def resize(maps, size):
    return F.interpolate(maps, size, mode="bilinear")


def mask_loss(logits, masks):
    weights = 1 + 5 * (F.avg_pool2d(masks, 31, 1, 15) - masks).abs()
    errors = -(masks * F.logsigmoid(logits) + (1 - masks) * F.logsigmoid(-logits))
    overlap = (weights * logits.sigmoid() * masks).sum((2, 3))
    both = (weights * (logits.sigmoid() + masks)).sum((2, 3))
    return ((weights * errors).sum((2, 3)) / weights.sum((2, 3)) + 1 - (overlap + 1) / (both - overlap + 1)).mean()


def partial_cross_entropy(logits, scribbles):
    classes = (-F.logsigmoid(logits)[scribbles == 1], -F.logsigmoid(-logits)[scribbles == 2])
    return sum(errors.sum() / max(len(errors), 1) for errors in classes) / 2


def context_affinity(probs, images, radius=5, form="code"):
    def windows(maps):
        return F.unfold(maps, 2 * radius + 1, padding=radius).unflatten(1, (maps.shape[1], -1))

    steps = torch.arange(-radius, radius + 1).to(probs)
    distance = (steps[:, None] ** 2 + steps**2).reshape(-1, 1)
    colour = ((windows(images) - images.flatten(2)[:, :, None]) ** 2).sum(1, keepdim=True)
    kernel = (
        torch.exp(-distance / (2 * 6**2) - colour / (2 * 0.1**2)) * windows(torch.ones_like(probs)) * (distance > 0)
    )
    own, other = probs.flatten(2)[:, :, None], windows(probs)
    if form == "code":
        return (kernel * (own - other).abs()).sum(2).mean()
    return (kernel * (1 - own * other - (1 - own) * (1 - other))).sum(2).mean() / (len(distance) - 1)


def semantic_significance(probs, scribbles, evidence, kernel, channels="code"):
    size = probs.shape[2:]
    half = [side // 2 for side in size]
    parts = [F.conv2d(evidence[:, [c]], kernel[:, [c]], padding="same") for c in range(evidence.shape[1])]
    features = resize(resize(torch.cat(parts, 1).detach(), size), half)
    belief = resize(probs * (scribbles == 0) + (scribbles == 1), half)[:, 0]
    places = torch.cartesian_prod(torch.arange(8), torch.arange(8)).to(probs)
    distance = ((places[:, None] - places) ** 2).sum(2)
    terms = []
    for whole, maps in zip(belief, features, strict=True):
        blocks = F.unfold(whole[None, None], 8, stride=4)[0].T
        counted = (((blocks > 0.8).sum(1) >= 20) & ((blocks < 0.2).sum(1) >= 20)).nonzero()[:, 0]
        vectors = F.unfold(maps[None], 8, stride=4)[0].T[counted].unflatten(1, (len(maps), 64))
        sure = (whole > 0.8) | (whole < 0.2)
        for q, f in zip(blocks[counted], vectors, strict=True):
            x, y = (f, q.detach()) if channels == "code" else (maps[:, sure], whole[sure].detach())
            covariance = ((x - x.mean(1, keepdim=True)) * (y - y.mean())).mean(1)
            chosen = f[(covariance.abs() if channels == "code" else covariance).topk(16).indices].T
            alike = torch.exp(-distance / 72 - ((chosen[:, None] - chosen) ** 2).sum(2) / 2) * (distance > 0)
            terms.append((alike * (q[:, None] * (1 - q) + q * (1 - q[:, None]))).mean())
    return torch.stack(terms).mean() if terms else probs.sum() * 0


def cross_view(reference, second, bias=0.3, ssim_share=0.85):
    def distance(a, b):
        mean_a, mean_b, aa, bb, ab = (F.avg_pool2d(x, 3, 1, 1) for x in (a, b, a * a, b * b, a * b))
        above = (2 * mean_a * mean_b + 1e-4) * (2 * (ab - mean_a * mean_b) + 9e-4)
        below = (mean_a**2 + mean_b**2 + 1e-4) * (aa - mean_a**2 + bb - mean_b**2 + 9e-4)
        return ssim_share * ((1 - above / below) / 2).clamp(0, 1).mean() + (1 - ssim_share) * (a - b).abs().mean()

    return (1 + bias) * distance(reference.detach(), second) + (1 - bias) * distance(reference, second.detach())


def inside_view(logits):
    entropy = -logits.sigmoid() * F.logsigmoid(logits) - (-logits).sigmoid() * F.logsigmoid(-logits)
    return entropy[entropy < 0.5].sum() / max((entropy < 0.5).sum(), 1)
