from toy_console import encode_toy_file

from tests.contract_cases import ContractCase

CONTRACT_CASES = [
    ContractCase("python", "toy", encode_toy_file(square=3000, saw=2), commands=(("set", "square", 1000),)),
    ContractCase(
        "python-native-rate", "toy", encode_toy_file(square=3000, saw=2, rate=32_000), commands=(("set", "saw", 3),)
    ),
]
