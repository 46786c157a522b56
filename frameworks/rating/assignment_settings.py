from frameworks.rating.assignment import coverage as coverage
from frameworks.rating.assignment import no_room as no_room
from frameworks.rating.assignment import set_assignment as set_assignment
