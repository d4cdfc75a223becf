from amdgpu_driver.cli.entry import main

main()
