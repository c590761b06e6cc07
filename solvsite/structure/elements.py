"""Atomic numbers and classes of elements."""

import gemmi
import numpy as np

HYDROGEN, CARBON, NITROGEN, OXYGEN, PHOSPHORUS, SULFUR = 1, 6, 7, 8, 15, 16

_ELEMENTS = [gemmi.Element(number) for number in range(119)]

# Each table is indexed by atomic number.
SYMBOL = np.array([element.name for element in _ELEMENTS])
IS_METAL = np.array([element.is_metal for element in _ELEMENTS])
IS_HALOGEN = np.isin(SYMBOL, ["F", "Cl", "Br", "I"])
IS_POLAR = np.isin(SYMBOL, ["N", "O"])
COVALENT_RADIUS = np.array([element.covalent_r for element in _ELEMENTS])
VDW_RADIUS = np.array([element.vdw_r for element in _ELEMENTS])
