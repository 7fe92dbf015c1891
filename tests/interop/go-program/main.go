// An ordinary Go program, for GOOS=wasip1.
package main

import (
	"io"
	"os"
)

func check(err error) {
	if err != nil {
		os.Stderr.WriteString(err.Error())
		os.Exit(3)
	}
}

func main() {
	// The heap grows over all the memory near the program's data, and must stay as it was written.
	var heap [][]byte
	for range 300 {
		block := make([]byte, 50_000)
		for at := 0; at < len(block); at += 16 {
			block[at] = 0xaa
		}
		heap = append(heap, block)
	}

	text, err := io.ReadAll(os.Stdin)
	check(err)
	folder := os.Args[1]
	check(os.Mkdir(folder+"/made", 0o755))
	check(os.WriteFile(folder+"/draft", append([]byte(os.Getenv("GREETING")), text...), 0o644))
	check(os.Rename(folder+"/draft", folder+"/made/note"))
	entries, err := os.ReadDir(folder + "/made")
	check(err)
	note, err := os.ReadFile(folder + "/made/" + entries[0].Name())
	check(err)

	for _, block := range heap {
		for at := 0; at < len(block); at += 16 {
			if block[at] != 0xaa || block[at+1] != 0 {
				panic("the heap was overwritten")
			}
		}
	}
	os.Stdout.Write(note)
}
