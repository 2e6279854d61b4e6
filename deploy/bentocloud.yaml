# Written by `python -m deploy.generate` from specs/services.py. Change that instead.
name: shokado
bento: shokado:latest
access_authorization: false
secrets:
- shokado
envs:
- name: SHOKADO_PROFILE
  value: gpu
- name: SHOKADO_MODELS
  value: '{"internvl-2.5": {"engine": "lmdeploy", "model": "OpenGVLab/InternVL2_5-8B-AWQ", "target": "internvl-2.5", "max_tokens": 28000}}'
- name: SHOKADO_PRELOAD_MODELS
  value: all
services:
  Gateway:
    instance_type: cpu.8
    scaling:
      min_replicas: 2
      max_replicas: 16
      policy:
        scale_down_stabilization_window: 600
    deployment_strategy: RollingUpdate
    cold_start_timeout: 1800
    envs:
    - name: SHOKADO_DECODERS
      value: '4'
    - name: OMP_NUM_THREADS
      value: '4'
  Worker:
    instance_type: cpu.8
    scaling:
      min_replicas: 2
      max_replicas: 2
      policy:
        scale_down_stabilization_window: 600
    deployment_strategy: RollingUpdate
    cold_start_timeout: 1800
    envs:
    - name: SHOKADO_DECODERS
      value: '4'
    - name: OMP_NUM_THREADS
      value: '4'
  Image:
    instance_type: gpu.t4.1
    scaling:
      min_replicas: 1
      max_replicas: 8
      policy:
        scale_down_stabilization_window: 600
    deployment_strategy: RollingUpdate
    cold_start_timeout: 1800
    envs:
    - name: SHOKADO_DECODERS
      value: '8'
    - name: OMP_NUM_THREADS
      value: '8'
  Audio:
    instance_type: gpu.t4.1
    scaling:
      min_replicas: 0
      max_replicas: 4
      policy:
        scale_down_stabilization_window: 600
    deployment_strategy: RollingUpdate
    cold_start_timeout: 1800
    envs:
    - name: SHOKADO_DECODERS
      value: '16'
    - name: OMP_NUM_THREADS
      value: '16'
  Video:
    instance_type: gpu.h100.1
    scaling:
      min_replicas: 0
      max_replicas: 4
      policy:
        scale_down_stabilization_window: 600
    deployment_strategy: RollingUpdate
    cold_start_timeout: 1800
    envs:
    - name: SHOKADO_DECODERS
      value: '32'
    - name: OMP_NUM_THREADS
      value: '32'
  Document:
    instance_type: gpu.a100.1
    scaling:
      min_replicas: 0
      max_replicas: 4
      policy:
        scale_down_stabilization_window: 600
    deployment_strategy: RollingUpdate
    cold_start_timeout: 1800
    envs:
    - name: SHOKADO_DECODERS
      value: '16'
    - name: OMP_NUM_THREADS
      value: '16'
  Text:
    instance_type: cpu.8
    scaling:
      min_replicas: 1
      max_replicas: 8
      policy:
        scale_down_stabilization_window: 600
    deployment_strategy: RollingUpdate
    cold_start_timeout: 1800
    envs:
    - name: SHOKADO_DECODERS
      value: '4'
    - name: OMP_NUM_THREADS
      value: '4'
