"""Loading the studies that others published: `published` for Kumar et al., and `sense7`."""
