apiVersion: v2
name: readygate
description: Holds a pod until the things it names in one annotation really work.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
keywords: [dependencies, init-container, readiness, webhook]
annotations:
  artifacthub.io/license: Apache-2.0
