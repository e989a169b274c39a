apiVersion: v2
name: drover
description: Changes the nodes of many Kubernetes clusters safely.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.29.0-0'
