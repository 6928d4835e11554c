"""Nodes, trees and ensembles as frozen values."""
