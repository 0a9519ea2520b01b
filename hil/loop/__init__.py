"""The one control loop: its pace, the person in charge of it, and its report."""
