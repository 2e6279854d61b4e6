# Goes over compose.yaml. The services share one GPU, and so one vision-language model.
# The gateway and the worker pick the models by the GPU that they see.
x-gpu: &gpu
  image: ${SHOKADO_IMAGE:-shokado:gpu}
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu, compute, utility, video]}

services:
  gateway: *gpu
  worker: *gpu
  image: *gpu
  audio: *gpu
  video: *gpu
  document: *gpu
  text: *gpu
