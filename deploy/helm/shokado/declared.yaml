# Written by `python -m deploy.generate` from specs/services.py. Change that instead.
services:
  Gateway:
    cores: 4
    memoryGi: 8
    gpu: ''
    concurrency: 24
    minReplicas: 2
    maxReplicas: 16
  Worker:
    cores: 4
    memoryGi: 8
    gpu: ''
    concurrency: 8
    minReplicas: 1
    maxReplicas: 16
  Image:
    cores: 8
    memoryGi: 24
    gpu: t4
    concurrency: 16
    minReplicas: 1
    maxReplicas: 8
  Audio:
    cores: 16
    memoryGi: 32
    gpu: t4
    concurrency: 16
    minReplicas: 0
    maxReplicas: 4
  Video:
    cores: 32
    memoryGi: 96
    gpu: h100
    concurrency: 32
    minReplicas: 0
    maxReplicas: 4
  Document:
    cores: 16
    memoryGi: 64
    gpu: a100
    concurrency: 16
    minReplicas: 0
    maxReplicas: 4
  Text:
    cores: 4
    memoryGi: 8
    gpu: ''
    concurrency: 32
    minReplicas: 1
    maxReplicas: 8
callees:
- Image
- Audio
- Video
- Document
- Text
gpuSettings:
  SHOKADO_PROFILE: gpu
  SHOKADO_MODELS: '{"internvl-2.5": {"engine": "lmdeploy", "model": "OpenGVLab/InternVL2_5-8B-AWQ", "target": "internvl-2.5", "max_tokens": 28000}}'
