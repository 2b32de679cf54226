"""Predict with an exported Lynx, without Crypsis: python onnx_predict.py MODEL.onnx PHOTO MASK.png

It takes a glance and one close look, as the search does for a photo of one animal.
"""

import json
import os
import sys

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import cv2
import numpy as np
import onnxruntime


def look(session: onnxruntime.InferenceSession, card: dict, rgb: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """The logits, in the shape of the h×w×3 uint8 pixels, and their presence score. `size`² pixels are looked at."""
    how, stride, (height, width) = card["preprocessing"], card["search"]["stride"], rgb.shape[:2]
    shape = [max(round(side * size / (height * width) ** 0.5 / stride), 2) * stride for side in (width, height)]
    small = cv2.resize(rgb, shape, interpolation=cv2.INTER_AREA if shape[0] < width else cv2.INTER_CUBIC)
    image = ((small / how["scale"] - how["mean"]) / how["std"]).transpose(2, 0, 1)[None].astype(np.float32)
    logits, score = session.run(["logits", "score"], {"image": image})
    return cv2.resize(logits[0, 0], (width, height)), float(score[0])


def predict(model: str, rgb: np.ndarray) -> tuple[np.ndarray, float]:
    """The mask and the presence score of an H×W×3 uint8 photo."""
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    card = json.loads(session.get_modelmeta().custom_metadata_map["crypsis"])
    search, effort = card["search"], card["search"]["efforts"]["standard"]
    logits, score = look(session, card, rgb, effort["glance"])
    x, y, width, height = cv2.boundingRect(np.uint8(logits > 0))
    if width:
        sideways, upwards = round(search["margin"] * width), round(search["margin"] * height)
        window = np.s_[max(y - upwards, 0) : y + height + upwards, max(x - sideways, 0) : x + width + sideways]
        mirrored, _ = look(session, card, cv2.flip(rgb[window], 1), effort["close"])
        logits[window] += search["share"] * (mirrored[:, ::-1] - logits[window])
    return (logits > 0) & (score >= card["threshold"]), score


if __name__ == "__main__":
    mask, score = predict(sys.argv[1], cv2.imread(sys.argv[2], cv2.IMREAD_COLOR_RGB))
    cv2.imwrite(sys.argv[3], np.uint8(mask) * 255)
    print(score)
