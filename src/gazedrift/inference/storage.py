"""Saves and loads results, without pickle."""

from gazedrift.inference.hashes import data_hash as data_hash
