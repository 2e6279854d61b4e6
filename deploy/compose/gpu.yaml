# Goes over compose.yaml. The services share one GPU, and so one vision-language model.
x-gpu: &gpu
  image: ${SHOKADO_IMAGE:-shokado:gpu}
  # In this order, so that your own settings win.
  env_file: !override
    - gpu-settings
    - {path: settings.env, required: false}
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
