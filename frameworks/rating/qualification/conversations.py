from frameworks.rating.qualification import SMALLEST_SIZE as SMALLEST_SIZE
