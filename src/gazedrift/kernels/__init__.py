"""Numerics on bare arrays, compiled by numba.

Kernels know drift tables and fixation sequences, and nothing of parameters or files. Inside
them, time is counted as accumulated variance, sigma² t, and drift as velocity, drift / sigma².
In those units the process has no parameters left.
"""
