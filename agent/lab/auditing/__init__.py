"""Checking a reward: does a bad driver earn more than a competent one, and what does a short training learn?"""
