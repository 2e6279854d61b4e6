apiVersion: v2
name: shokado
description: Any file in, model-ready input out, within a token budget.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
