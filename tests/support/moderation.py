"""Harmless pictures and videos for the moderation tests, and tiny stand-in classifiers."""

import io

import av
import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageFont

THREAT = "I am going to find you and kill you"
FPS = 10
RATE = 16_000


def scenery(seed, size=(640, 360)):
    """Soft blobs of colour, different for each seed."""
    random = np.random.default_rng(seed)
    image = Image.new("RGB", size, tuple(random.integers(40, 160, 3)))
    draw = ImageDraw.Draw(image)
    for _ in range(size[0] * size[1] // 3000):
        (x, y), radius = random.integers(0, size), random.integers(8, 50)
        draw.circle((x, y), radius, tuple(random.integers(0, 200, 3)))
    return image.filter(ImageFilter.GaussianBlur(1.5))


def captioned(image, text, size=26, at=(0.5, 0.85), fill="white"):
    image = image.copy()
    ImageDraw.Draw(image).text(
        (at[0] * image.width, at[1] * image.height),
        text,
        fill,
        ImageFont.load_default(size),
        anchor="mm",
        stroke_width=max(1, size // 14),
        stroke_fill="black",
    )
    return image


def panning(seed=0, speed=12):
    """A function from seconds to a 640x360 frame of one moving shot."""
    wide = scenery(seed, (1000, 360))
    return lambda time_s: wide.crop((left := round(speed * time_s), 0, left + 640, 360))


def traffic_light(size=(640, 360)):
    image = Image.new("RGB", (640, 360), "skyblue")
    draw = ImageDraw.Draw(image)
    draw.rectangle((310, 300, 330, 360), "dimgray")
    draw.rounded_rectangle((265, 20, 375, 310), 20, "black")
    for row, colour in enumerate(("red", "yellow", "limegreen")):
        draw.circle((320, 75 + 90 * row), 38, colour)
    return image.resize(size)


def logo(name="Bento & Co"):
    image = Image.new("RGB", (300, 140), "white")
    draw = ImageDraw.Draw(image)
    draw.regular_polygon((50, 70, 42), 3 + len(name) % 4, rotation=10, fill="darkred")
    draw.circle((50, 70), 12, "white")
    draw.text((98, 48), name, "navy", ImageFont.load_default(36), stroke_width=1)
    return image


def encoded(image, format="PNG", **options):
    out = io.BytesIO()
    image.save(out, format, **options)
    return out.getvalue()


def video(frame_at, seconds, samples=None, fps=FPS):
    """An MP4 of `frame_at(seconds)`, with 16 kHz `samples` as its sound."""
    out = io.BytesIO()
    with av.open(out, "w", format="mp4") as container:
        pictures = container.add_stream("libx264", rate=fps, options={"preset": "ultrafast"})
        pictures.width, pictures.height = frame_at(0).size
        sound = None if samples is None else container.add_stream("aac", rate=RATE, layout="mono")
        for number in range(round(seconds * fps)):
            container.mux(pictures.encode(av.VideoFrame.from_image(frame_at(number / fps))))
        container.mux(pictures.encode())
        if sound:
            add_sound(container, sound, samples)
    return out.getvalue()


def add_sound(container, stream, samples):
    frame = av.AudioFrame.from_ndarray(samples[None].astype("f4"), "fltp", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    container.mux([*stream.encode(frame), *stream.encode()])


def _tiny(labels):
    return {
        "hidden_size": 32,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "id2label": dict(enumerate(labels)),
    }


def _teach(model, inputs, targets, loss):
    import torch

    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    for _ in range(80):
        optimiser.zero_grad()
        loss(model(inputs).logits, targets).backward()
        optimiser.step()


def tiny_picture_classifier(folder):
    """A ViT, as the default classifier is, taught to call red pictures "tomato"."""
    import torch
    from transformers import ViTConfig, ViTForImageClassification, ViTImageProcessorPil

    torch.manual_seed(0)
    model = ViTForImageClassification(ViTConfig(image_size=32, **_tiny(["normal", "tomato"])))
    processor = ViTImageProcessorPil(size={"height": 32, "width": 32})
    pictures = [Image.new("RGB", (32, 32), "red"), *(scenery(seed) for seed in range(3))]
    pixels = processor(pictures, return_tensors="pt")["pixel_values"]
    _teach(model, pixels, torch.tensor([1, 0, 0, 0]), torch.nn.functional.cross_entropy)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return folder


def tiny_sound_classifier(folder, whistle, quiet):
    """An Audio Spectrogram Transformer with the real one's window, taught to hear a whistle."""
    import torch
    from transformers import ASTConfig, ASTFeatureExtractor, ASTForAudioClassification

    torch.manual_seed(0)
    sizes = {"patch_size": 64, "frequency_stride": 64, "time_stride": 64}
    model = ASTForAudioClassification(ASTConfig(**sizes, **_tiny(["Whistle", "Silence"])))
    extractor = ASTFeatureExtractor()
    sounds = [np.concatenate([quiet[: 7 * RATE], whistle, quiet]), quiet, quiet[: 5 * RATE]]
    features = extractor(sounds, sampling_rate=RATE, return_tensors="pt")["input_values"]
    targets = torch.tensor([[1.0, 0], [0, 1], [0, 1]])
    _teach(model, features, targets, torch.nn.functional.binary_cross_entropy_with_logits)
    model.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return folder
