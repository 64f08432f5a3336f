apiVersion: v2
name: hushwave
description: The coordinator and the registrar of a Hushwave federation
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
