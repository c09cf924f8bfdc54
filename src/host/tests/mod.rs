mod saves;
mod unchanged;
