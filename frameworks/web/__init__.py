"""What every form needs: one effect however often it is sent, and a limit on its size."""
