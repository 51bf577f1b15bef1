apiVersion: v2
name: shop
description: A web app that starts after its database and its migration
version: 1.0.0
appVersion: "42"
