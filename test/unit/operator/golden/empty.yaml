# Written by the metricmeta operator, which undoes any edit.
version: 1
revision: 1
tenants: []
