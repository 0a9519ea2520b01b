"""Checking a reward with no training: does any bad driver earn more than a competent one?"""
