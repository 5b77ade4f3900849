// An older compiler does not know `NoInfer`, and with `skipLibCheck` would drop the checks of `@sync` in silence.
// It is given this file instead, which is not a module, so that each import is an error that shows the file's name.
