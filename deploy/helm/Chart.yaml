apiVersion: v2
name: hookstep
description: A self-hosted webhook service, as one server on SQLite or several on PostgreSQL
type: application
version: 0.1.0
appVersion: "0.1.0"
