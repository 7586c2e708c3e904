apiVersion: v2
name: earmark
description: Speech quality scores for live calls
type: application
version: 0.4.0
appVersion: 0.4.0
