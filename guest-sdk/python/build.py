"""What `toolcell build` runs, in the project's folder."""

from toolcell_build.component import main

main()
