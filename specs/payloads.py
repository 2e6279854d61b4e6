"""Pixels and samples inside results: raw in memory, encoded only when they go into JSON."""

import base64
import io
import struct
from typing import TYPE_CHECKING, Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray
    from PIL.Image import Image

SAMPLE_RATE = 16_000
JPEG_QUALITY = 90
_WAV_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
_FEW_COLOURS = 256


def _as_encoded_json(cls: "type[Picture] | type[Sound]") -> CoreSchema:
    text = core_schema.typed_dict_field(core_schema.str_schema())
    wire = core_schema.typed_dict_schema({"media_type": text, "data": text})

    def parse(value: dict[str, str]) -> object:
        return cls.from_encoded(base64.b64decode(value["data"]), value["media_type"])

    def dump(value: Picture | Sound) -> dict[str, str]:
        media_type, data = value.encode()
        return {"media_type": media_type, "data": base64.b64encode(data).decode()}

    parsed = core_schema.no_info_after_validator_function(parse, wire)
    return core_schema.json_or_python_schema(
        json_schema=parsed,
        python_schema=core_schema.union_schema([core_schema.is_instance_schema(cls), parsed]),
        serialization=core_schema.plain_serializer_function_ser_schema(dump, return_schema=wire),
    )


class Picture:
    """Upright sRGB pixels with no metadata."""

    def __init__(self, image: "Image | None", encoded: tuple[str, bytes] | None = None) -> None:
        self._image = image
        self._encoded = encoded

    @classmethod
    def from_array(cls, rgb: "NDArray[np.uint8]") -> "Picture":
        from PIL import Image

        return cls(Image.fromarray(rgb))

    @classmethod
    def from_encoded(cls, data: bytes, media_type: str) -> "Picture":
        """For bytes that Shokado encoded itself. Uploads go through `functions.image`."""
        return cls(None, (media_type, data))

    def pil(self) -> "Image":
        if self._image is not None:
            return self._image
        from PIL import Image

        return Image.open(io.BytesIO(self.encode()[1]), formats=("JPEG", "PNG")).convert("RGB")

    def array(self) -> "NDArray[np.uint8]":
        """Height x width x 3."""
        import numpy as np

        return np.asarray(self.pil())

    def encode(self) -> tuple[str, bytes]:
        """Media type and bytes: PNG for flat graphics, which JPEG would blur, else JPEG."""
        if self._encoded is None:
            image, out = self.pil(), io.BytesIO()
            image.info.clear()
            colours = image.getcolors(_FEW_COLOURS)
            if colours and 2 * max(colours)[0] > image.width * image.height:
                image.save(out, "PNG", compress_level=1)
                self._encoded = "image/png", out.getvalue()
            else:
                image.save(out, "JPEG", quality=JPEG_QUALITY, subsampling=0)
                self._encoded = "image/jpeg", out.getvalue()
        return self._encoded

    def content(self) -> bytes:
        """What to hash for a cache key. Nothing is decoded or encoded for it."""
        if self._image is None:
            return self.encode()[1]
        return repr(self._image.size).encode() + self._image.tobytes()

    def packed(self) -> "Picture":
        """The same picture held only as encoded bytes, for results with many pictures."""
        return Picture(None, self.encode())

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        return _as_encoded_json(cls)


class Sound:
    """Mono float32 samples at 16 kHz."""

    def __init__(self, samples: "NDArray[np.float32]") -> None:
        self.samples = samples

    @classmethod
    def from_encoded(cls, data: bytes, media_type: str) -> "Sound":
        import numpy as np

        return cls(np.frombuffer(data, "<f4", offset=_WAV_HEADER.size).copy())

    def encode(self) -> tuple[str, bytes]:
        """Float WAV, so that a client gets exactly the server's samples."""
        return "audio/wav", _wav(self.samples.astype("<f4").tobytes(), format_tag=3, width=4)

    def pcm16_wav(self) -> bytes:
        """The WAV flavour that every vendor accepts."""
        pcm = (self.samples.clip(-1, 1) * 32767).round().astype("<i2")
        return _wav(pcm.tobytes(), format_tag=1, width=2)

    @classmethod
    def __get_pydantic_core_schema__(cls, _: Any, __: GetCoreSchemaHandler) -> CoreSchema:
        return _as_encoded_json(cls)


def _wav(data: bytes, format_tag: int, width: int) -> bytes:
    layout = (16, format_tag, 1, SAMPLE_RATE, SAMPLE_RATE * width, width, 8 * width)
    header = _WAV_HEADER.pack(
        b"RIFF", 36 + len(data), b"WAVE", b"fmt ", *layout, b"data", len(data)
    )
    return header + data
